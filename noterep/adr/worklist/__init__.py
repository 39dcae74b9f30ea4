"""The pairs of a drug and an event in each note, kept current from night to night."""
