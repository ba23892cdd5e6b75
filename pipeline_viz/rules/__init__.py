"""Rules judge measurements. They run nothing and edit nothing."""
