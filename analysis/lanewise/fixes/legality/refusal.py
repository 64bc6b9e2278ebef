"""How a proof gives up."""


class NoProofError(Exception):
    """The message is a clause that tells the user what stands in the way."""
