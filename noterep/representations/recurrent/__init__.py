"""The network behind `kind: gru`."""
