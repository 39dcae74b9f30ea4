"""What the text places in the past, calls an allergy, or says was stopped."""
