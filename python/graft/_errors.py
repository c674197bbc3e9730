"""What graft raises."""


class Error(Exception):
    """The base of graft's errors."""


class ModelError(Error):
    """The model could not be read, rewritten or written."""


class UsageError(Error):
    """The pipeline, an option or a plugin path is wrong."""


class VerificationError(Error):
    """With `verify`, a rewrite changed a result."""


class RewriteError(Error):
    """A rule has staged what no model could take, such as an unknown op or clashing types."""


class StaleHandleError(Error):
    """A value, node or graph is used outside the call of the rule that was given it, or after it was removed."""


class Decline(Exception):
    """Raised in a rule, with the reason for --explain: the graph stays as it is, and matching goes on."""


BY_STATUS: dict[int, type[Error]] = {1: ModelError, 2: UsageError, 3: VerificationError}
