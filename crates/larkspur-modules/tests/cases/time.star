t = time.parse_time("2024-03-10T06:59:58.25Z")
york = t.in_location("America/New_York")
eq([t.unix, t.unix_nano, york.year, york.month, york.day, york.hour, york.minute, york.second, york.nanosecond], [1710053998, 1710053998250000000, 2024, 3, 10, 1, 59, 58, 250000000])
eq([str(york), str(york + 2 * time.second)], ["2024-03-10 01:59:58.25 -0500 EST", "2024-03-10 03:00:00.25 -0400 EDT"])
eq([york == t, {t: 1}[york], t < t + time.nanosecond, type(t), bool(time.time(year = 1, month = 1, day = 1))], [True, 1, True, "time.time", False])

# Layouts.
eq(york.format("Monday Mon January Jan 1/2/06 01-02 _2 002 __2 3:4:5pm 03PM 15 Janet"), "Sunday Sun March Mar 3/10/24 03-10 10 070  70 1:59:58am 01AM 01 Janet")
eq([it.format("05.000 05,999999 -07 -0700 Z07:00 -07:00:00 MST") for it in [t, york]], ["58.250 58,25 +00 +0000 Z +00:00:00 UTC", "58.250 58,25 -05 -0500 -05:00 -05:00:00 EST"])
for text, layout, location, wanted in [
    ("2024-07-01T12:00:00+05:30", "2006-01-02T15:04:05Z07:00", "UTC", "2024-07-01 12:00:00 +0530 +0530"),
    ("2024-07-01T12:00:00+02:00", "2006-01-02T15:04:05Z07:00", "Europe/Paris", "2024-07-01 12:00:00 +0200 CEST"),
    ("jul  4 69 12:05am", "Jan _2 06 3:04pm", "Asia/Tokyo", "1969-07-04 00:05:00 +0900 JST"),
    ("2024/060 12 EDT", "2006/002 15 MST", "America/New_York", "2024-02-29 11:00:00 -0500 EST"),
    ("9999-12-31 23:59:59.5", "2006-01-02 15:04:05", "UTC", "9999-12-31 23:59:59.5 +0000 UTC"),
]:
    eq(str(time.parse_time(text, format = layout, location = location)), wanted)
fails(lambda: time.parse_time("2023-02-29T00:00:00Z"), "the day is out of range")
fails(lambda: time.parse_time("2023-13-01T00:00:00Z"), "the month is out of range")
fails(lambda: time.parse_time("2023-01-01 00:00"), 'expected "T" at " 00:00"')
fails(lambda: time.parse_time("2023x", "2006"), '"x" is left over')

# Parts carry over, and a reading that the clocks skip or repeat is settled as in Go.
eq(str(time.time(year = 2023, month = 14, day = 0, hour = -1)), "2024-01-30 23:00:00 +0000 UTC")
eq([str(time.time(year = 2024, month = month, day = day, hour = hour, location = "America/New_York")) for month, day, hour in [(3, 10, 2), (11, 3, 1)]], ["2024-03-10 01:00:00 -0500 EST", "2024-11-03 01:00:00 -0400 EDT"])
eq([str(time.time(year = year, month = 7, day = 1, location = "Europe/Paris")) for year in [-50000, 50000]], ["-50000-07-01 00:00:00 +0009 LMT", "50000-07-01 00:00:00 +0200 CEST"])
fails(lambda: time.from_timestamp(1 << 62), "out of range")
fails(lambda: time.time(year = -2147483648, month = -2147483648, day = -(1 << 63)), "out of range")
fails(lambda: time.time(2024), "unexpected positional arguments")

# The host has given no clock and no zone.
fails(time.now, "no clock")
eq([str(time.from_timestamp(-1, -1)), t.in_location("Local").format("MST")], ["1969-12-31 23:59:58.999999999 +0000 UTC", "UTC"])
eq([time.is_valid_timezone(name) for name in ["Asia/Kolkata", "Mars/Olympus", "../../etc/passwd", "Etc/Unknown"]], [True, False, False, False])
fails(lambda: t.in_location("Paris"), 'unknown time zone "Paris"')

# Durations.
d = time.parse_duration("1h30m0.5s")
eq([str(time.parse_duration(text)) for text in ["0", "-1.5h", "+.5us", "1500µs", "90s", "1.0000000019s"]], ["0s", "-1h30m0s", "500ns", "1.5ms", "1m30s", "1.000000001s"])
eq([d.hours > 1.5, d.seconds, d.milliseconds, d.nanoseconds, d // time.hour, -d // time.hour, time.hour / time.minute], [True, 5400.5, 5400500, 5400500000000, 1, -1, 60.0])
eq([str(it) for it in [d - time.hour, d / 2, d / 0.5, 2 * d, (t + d) - t, t - time.time()]], ["30m0.5s", "45m0.25s", "3h0m1s", "3h0m1s", "1h30m0.5s", "2562047h47m16.854775807s"])
for text in ["", "1", "1d", "h", "1..5s", "3000000h", "9" * 30 + "s"]:
    fails(lambda: time.parse_duration(text), "invalid duration")
fails(lambda: d * 10000000, "too long")
fails(lambda: d / 0.0, "division by zero")
fails(lambda: 1 / d, "unsupported operation")
fails(lambda: d - t, "time.duration - time.time")
