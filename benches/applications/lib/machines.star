"""Routines in the style of libraries: constants in global structs, tuples as keys, and strings built to be looked up."""

_STATE = struct(start = "start", word = "word", quoted = "quoted", comment = "comment")
_CHARACTER = struct(quote = '"', comment = "#", space = " ", newline = "\n")
_SIDE = 48
_NEIGHBOURS = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]

def count_tokens(text):
    state, count = _STATE.start, 0
    for c in text.elems():
        if state == _STATE.start:
            if c == _CHARACTER.quote:
                state = _STATE.quoted
            elif c == _CHARACTER.comment:
                state = _STATE.comment
            elif c != _CHARACTER.space and c != _CHARACTER.newline:
                state = _STATE.word
        elif state == _STATE.word:
            if c == _CHARACTER.space or c == _CHARACTER.newline:
                state, count = _STATE.start, count + 1
        elif state == _STATE.quoted:
            if c == _CHARACTER.quote:
                state, count = _STATE.start, count + 1
        elif c == _CHARACTER.newline:
            state = _STATE.start
    return count

def spread(heat):
    warmer = {}
    for (x, y), amount in heat.items():
        for dx, dy in _NEIGHBOURS:
            place = ((x + dx) % _SIDE, (y + dy) % _SIDE)
            warmer[place] = (warmer.get(place, 0) + amount) % 1009
    return warmer

def compress(text):
    codes, output, run = {chr(code): code for code in range(128)}, [], ""
    for c in text.elems():
        if run + c in codes:
            run += c
        else:
            output.append(codes[run])
            codes[run + c] = len(codes)
            run = c
    return output
