"""CRC-32, Adler-32, a 32-bit mixer with rotations, and base 64, over the same bytes."""

ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

def crc_entry(n):
    for _ in range(8):
        n = 0xEDB88320 ^ (n >> 1) if n & 1 else n >> 1
    return n

CRC_TABLE = [crc_entry(n) for n in range(256)]

def crc32(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF

def adler32(data):
    a, b = 1, 0
    for byte in data:
        a = (a + byte) % 65521
        b = (b + a) % 65521
    return b * 65536 + a

def rotate(word, bits):
    return (word * (1 << bits) | word >> (32 - bits)) & 0xFFFFFFFF

def mix(data):
    state = 0x9747B28C
    for i in range(0, len(data) - 3, 4):
        word = data[i] | data[i + 1] << 8 | data[i + 2] << 16 | data[i + 3] * 0x1000000
        state = (rotate(state ^ rotate(word, 15), 13) * 5 + 0x66546B64) & 0xFFFFFFFF
    return state

def base64(data):
    digits = []
    for i in range(0, len(data) - 2, 3):
        group = data[i] << 16 | data[i + 1] << 8 | data[i + 2]
        for shift in (18, 12, 6, 0):
            digits.append(ALPHABET[group >> shift & 63])
    return "".join(digits)

def main():
    data = [(i * i + i // 7) % 256 for i in range(30000)]
    total = 0
    for round in range(40):
        data[round] = round
        total += crc32(data) + adler32(data) + mix(data) + base64(data).count("A")
    print(total)

main()
