"""A dict whose keys are pairs of coordinates."""

load("lib/machines.star", "spread")

def main():
    heat = {(3, 4): 1, (20, 30): 7}
    for _ in range(200):
        heat = spread(heat)
    print(len(heat), max(heat.values()))

main()
