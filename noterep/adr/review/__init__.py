"""`adr review`: the page on which pharmacists review cases, and its server."""
