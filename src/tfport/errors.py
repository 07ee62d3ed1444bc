"""The exceptions that leave tfport. Each message names the cause and the next step."""


class ConversionError(Exception):
    """tfport cannot do what was asked, and has written nothing."""


class UsageError(ConversionError):
    """An option is malformed or contradicts another."""


class FormatError(ConversionError):
    """A file is missing, damaged or not of a kind that tfport reads."""


class UnsupportedError(ConversionError):
    """The model is valid, but needs something that tfport or the target lacks."""


class VerificationError(ConversionError):
    """The converted file does not compute what the model computes."""
