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


@pytest.mark.parametrize("column", [None, "größe in row 3\n%41"])
def test_a_row_is_renumbered_by_its_details_and_not_by_its_text(column):
    sent = InputError.in_row('größe "in row 7" is wrong in row ', 7, "; 7 is too many", column)
    received = errors.read_failure(errors.write_failure(sent)).shifted(100)
    assert (received.row, received.column) == (107, column)
    assert str(received) == 'größe "in row 7" is wrong in row 107; 7 is too many'


def test_a_long_message_is_cut_to_fit_a_status():
    assert len(errors.failure_of(InputError("語" * 9000)).message.encode()) * 3 < 8192
