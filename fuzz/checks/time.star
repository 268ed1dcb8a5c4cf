EXACT = "2006-01-02T15:04:05.999999999Z07:00"
SAMPLES = [time.from_timestamp(seconds, 120).in_location("UTC") for seconds in [0, 1700000000, -(1 << 40), 1 << 50]]

def check(text, layout, location):
    for duration in attempt(time.parse_duration, text):
        same(time.parse_duration(str(duration)).nanoseconds, duration.nanoseconds)
    parsed = attempt(time.parse_time, text, layout, location or "UTC") + attempt(time.parse_time, text)
    for moment in list(parsed) + SAMPLES:
        for written in attempt(moment.format, layout):
            attempt(time.parse_time, written, layout)
        utc = moment.in_location("UTC")
        if 0 <= utc.year and utc.year <= 9999:
            same(time.parse_time(utc.format(EXACT)).unix_nano, moment.unix_nano)
