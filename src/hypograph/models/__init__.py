"""One chat protocol, its client, the embedded engine and the small local encoders."""
