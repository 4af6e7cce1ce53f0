"""Where pictures enter and leave."""
