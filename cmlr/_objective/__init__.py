"""What is minimised: the loss plus the penalty."""
