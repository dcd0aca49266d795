"""The errors that a user can put right."""


class MitocountError(Exception):
    """Names the input, the cause and the remedy, on one line."""

    def __init__(self, subject: object, cause: str, remedy: str) -> None:
        super().__init__(str(subject), cause, remedy)
        self.subject, self.cause, self.remedy = str(subject), cause, remedy

    def __str__(self) -> str:
        return " ".join(f"{self.subject}: {self.cause}. {self.remedy}.".splitlines())
