"""Files written from the records in the store."""
