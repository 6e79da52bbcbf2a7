"""The stream that a user iterates, on trio or on asyncio."""
