"""The one loop that trains every network, alone or as a Horovod rank. `learner.py` has what it asks of a network."""
