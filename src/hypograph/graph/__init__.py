"""The run store, concept identity, and import and export."""
