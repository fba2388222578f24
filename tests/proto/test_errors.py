import pytest

from hedgerow.errors import InputError, ModelFileError, ModelNotFoundError
from hedgerow_proto import errors


@pytest.mark.parametrize(
    "error",
    [
        InputError("why"),
        ModelNotFoundError("why"),
        ModelFileError("why"),
        errors.AuthenticationError("why"),
        errors.DeadlineError("why"),
        errors.UnavailableError("why"),
        errors.ServerError("why"),
        errors.OverloadedError("why", "max-calls"),
        errors.TooLargeError("why", "max-rows", 0),
        errors.TooLargeError("why", "max-request-bytes"),
    ],
    ids=repr,
)
def test_an_error_keeps_its_type_and_details(error):
    received = errors.read_failure(errors.write_failure(error))
    assert (type(received), str(received), vars(received)) == (type(error), "why", vars(error))


def test_a_long_message_is_cut_to_fit_a_status():
    assert len(errors.failure_of(InputError("語" * 9000)).message.encode()) * 3 < 8192
