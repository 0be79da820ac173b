"""What a run keeps for the inspector, and one feature's curves made from it."""
