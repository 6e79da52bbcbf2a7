"""What happens around one HTTP exchange: the fetch policy, robots.txt, logins and the dev cache."""
