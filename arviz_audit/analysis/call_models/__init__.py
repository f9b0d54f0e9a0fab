"""Models of library calls, which compute an interval's kind and level from the call's arguments."""
