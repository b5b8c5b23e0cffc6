"""How the pass declines."""


class Unfit(Exception):
    """The general path must take these texts, or this model."""
