"""A model that is fitted on all of a user's data: its settings, its file and its lists."""
