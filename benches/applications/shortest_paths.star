"""Dijkstra's algorithm on a grid, with a binary heap of tuples and dicts keyed by position."""

SIZE = 130
STEPS = [(0, 1), (1, 0), (0, -1), (-1, 0)]

def push(heap, item):
    heap.append(item)
    at = len(heap) - 1
    for _ in range(64):
        parent = (at - 1) // 2
        if at == 0 or heap[parent] <= item:
            break
        heap[at], at = heap[parent], parent
    heap[at] = item

def pop(heap):
    top, item, at = heap[0], heap.pop(), 0
    if not heap:
        return top
    for _ in range(64):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if child >= len(heap) or item <= heap[child]:
            break
        heap[at], at = heap[child], child
    heap[at] = item
    return top

def search(costs, start):
    best, heap = {start: 0}, [(0, start)]
    for _ in range(4 * len(costs)):
        if not heap:
            break
        distance, (x, y) = pop(heap)
        for dx, dy in STEPS:
            next = (x + dx, y + dy)
            if next in costs and distance + costs[next] < best.get(next, 1000000):
                best[next] = distance + costs[next]
                push(heap, (best[next], next))
    return max(best.values())

def main():
    costs = {(x, y): 1 + (x * 7 + y * y) % 9 for x in range(SIZE) for y in range(SIZE)}
    print([search(costs, (i * 11, i * 5)) for i in range(10)])

main()
