"""Tables as people save them: reading them, preparing them for a model, and writing them back."""
