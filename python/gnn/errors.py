"""What gnn raises. Each class is also the built-in exception that fits it."""


class Error(Exception):
    """The base of gnn's exceptions."""


class SettingError(Error, ValueError):
    """A keyword has a value that cannot work, or does not go with another."""


class DataError(Error, ValueError):
    """A table, a graph or a model does not suit the job."""


class UnknownIdError(Error, LookupError):
    """The model has not learnt about this user or item."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file or folder."""


class TooLargeError(Error, MemoryError):
    """The job would not fit in memory, and was not started."""


class DataWarning(UserWarning):
    """Something that may make the result other than expected."""
