"""The plain records that pass between the scheduler, the handler and the store."""
