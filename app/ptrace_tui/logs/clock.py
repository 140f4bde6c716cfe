"""The times of a log, in any of strace's forms, as nanoseconds since its first line."""

_SECOND, _DAY = 10**9, 86400 * 10**9
_FAR = 1 << 61  # so that a time and a duration fit a row
_FIRST_UNIX_TIME = 10**8  # a smaller number of seconds is the step that -r shows
_SCALES = [10 ** (9 - digits) for digits in range(10)]


def nanoseconds(text: str) -> int:
    """Of `1.5` or `14:02:11.5`."""
    whole, _, fraction = text.partition(".")
    if ":" in whole:
        seconds = int(whole[:2]) * 3600 + int(whole[3:5]) * 60 + int(whole[6:])
    else:
        seconds = int(whole)
    return seconds * _SECOND + (int(fraction) * _SCALES[len(fraction)] if fraction else 0)


def is_step(text: str) -> bool:
    return ":" not in text and nanoseconds(text) < _FIRST_UNIX_TIME * _SECOND


def same_day(ns: int, near_ns: int) -> int:
    """A time of day, counted from the midnight that puts it nearest to another time."""
    return ns + (near_ns - ns + _DAY // 2) // _DAY * _DAY


class LogClock:
    """Without times it counts lines, which keeps them in order."""

    def __init__(self, *, steps_add_up: bool = True) -> None:
        self.now_ns = 0
        self.has_times = self.is_fine = False
        self.wall_ns = 0  # of the first line, if the log has dates
        self.time_of_day_ns: int | None = None  # and if it has only these
        self._steps_add_up = steps_add_up
        self._first_ns = 0
        self._second, self._second_ns = "", 0

    def read(self, text: str | None) -> int:
        if text is None:
            self.now_ns += not self.has_times
            return self.now_ns
        second, _, fraction = text.partition(".")
        within_ns = int(fraction) * _SCALES[len(fraction)] if fraction else 0
        if second != self._second:
            if is_step(second):
                return self._step(text)
            self._enter(second, within_ns)
            self.is_fine = len(fraction) >= 3
        self.now_ns = self._second_ns + within_ns
        return self.now_ns

    def base_ns(self) -> int | None:
        """What the fraction of a second is added to, on a line with the last one's second."""
        return self._second_ns if self.has_times and self._second else None

    def _step(self, text: str) -> int:
        if not self._steps_add_up:
            return self.read(None)
        self.has_times, self.is_fine = True, "." in text
        self.now_ns = min(self.now_ns + nanoseconds(text), _FAR)
        return self.now_ns

    def _enter(self, second: str, within_ns: int) -> None:
        ns = nanoseconds(second)
        if not self.has_times:
            self.has_times, self._first_ns = True, ns + within_ns
            if ":" in second:
                self.time_of_day_ns = self._first_ns
            else:
                self.wall_ns = self._first_ns
        elif ":" in second:  # time goes on, but for a clock that is set back
            ns = same_day(ns, self._first_ns + self.now_ns + _DAY // 2 - 7200 * _SECOND)
        self._second, self._second_ns = second, max(min(ns - self._first_ns, _FAR), -_FAR)
