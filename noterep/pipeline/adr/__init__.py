"""`adr`: one file for each step, and `reviews.py` for what training and evaluation share."""
