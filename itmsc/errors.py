"""The errors that ITMSC explains to its users."""


class ITMSCError(Exception):
    """A failure whose message names the cause and is fit to show as it is."""


class InputError(ITMSCError, ValueError):
    """A post, picture, table or setting that cannot be used."""


class ModelError(ITMSCError):
    """A checkpoint or backbone that cannot be fetched or read."""


class PictureError(InputError):
    """A picture that cannot be used, in a post that could be judged without it."""
