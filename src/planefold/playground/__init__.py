"""A live training session, and the server and notebook widget that carry it."""
