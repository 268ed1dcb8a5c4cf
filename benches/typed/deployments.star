"""Place services in zones and add up what each zone needs, with records, enums and every function annotated."""

load("lib/model.star", "Quota", "Service", "Tier", "demand", "place", "ports_for", "scaled")

BASE = Quota(cpu = 0.5, memory = 256)

def define(number: int, earlier: list[str]) -> Service:
    tier = Tier[number % len(Tier)]
    return Service(
        name = "service%d" % number,
        tier = tier,
        ports = ports_for(tier, 8000 + number),
        quota = scaled(BASE, 1 + number % 5),
        labels = {"tier": tier.value, "team": "blue" if number % 2 else "green"},
        needs = earlier,
    )

def cluster(seed: int, size: int) -> dict[str, Service]:
    services, recent = {}, []
    for number in range(seed, seed + size):
        service = define(number, recent)
        services[service.name] = service
        recent = recent[-2:] + [service.name]
    return services

def rollout(services: dict[str, Service], attempt: int) -> int:
    placements = [place(service, [services[name] for name in service.needs], attempt = attempt) for service in services.values()]
    return max([quota.memory for quota in demand(placements).values()])

def main() -> int:
    total = 0
    for seed in range(1200):
        services = cluster(seed, 60)
        for attempt in range(3):
            total += rollout(services, attempt)
    return total

print(main())
