"""The types and helpers of a deployment planner. They are frozen before the planner runs, as a library is."""

Protocol = enum("http", "grpc", "tcp")
Tier = enum("edge", "core", "batch")

Port = record(name = str, number = int, protocol = field(Protocol, Protocol("http")))
Quota = record(cpu = float, memory = int, burst = field(int | None, None))
Service = record(
    name = str,
    tier = Tier,
    ports = list[Port],
    quota = Quota,
    labels = field(dict[str, str], {}),
    needs = field(list[str], []),
)
Placement = record(service = Service, zone = str, replicas = int, env = list[(str, str | int)])

ZONES = ["%s-%d" % (region, number) for region in ["east", "west", "north", "south"] for number in range(6)]
REPLICAS = {Tier("edge"): 3, Tier("core"): 2, Tier("batch"): 1}

def ports_for(tier: Tier, base: int) -> list[Port]:
    if tier == Tier.batch:
        return []
    ports = [Port(name = "main", number = base, protocol = Protocol.grpc if tier == Tier.core else Protocol.http)]
    return ports + [Port(name = "metrics", number = base + 1)]

def scaled(quota: Quota, factor: int | float) -> Quota:
    return Quota(cpu = quota.cpu * factor, memory = int(quota.memory * factor), burst = quota.burst)

def pick_zone(zones: list[str], service: Service, attempt: int = 0) -> str:
    return zones[(len(service.name) + service.quota.memory + attempt) % len(zones)]

def setting(name: str, value: str | int | Port) -> (str, str | int):
    return name, value.number if isinstance(value, Port) else value

def environment(service: Service, peers: list[Service]) -> list[(str, str | int)]:
    own = [setting("TIER", service.tier.value)] + [setting(port.name, port) for port in service.ports]
    return own + [setting(peer.name, peer.ports[0]) for peer in peers if peer.ports]

def place(service: Service, peers: list[Service], *, attempt: int) -> Placement:
    return Placement(
        service = service,
        zone = pick_zone(ZONES, service, attempt),
        replicas = REPLICAS[service.tier],
        env = environment(service, peers),
    )

def demand(placements: list[Placement]) -> dict[str, Quota]:
    totals: dict[str, Quota] = {}
    for placement in placements:
        wanted = scaled(placement.service.quota, placement.replicas)
        before = totals.get(placement.zone)
        totals[placement.zone] = Quota(cpu = before.cpu + wanted.cpu, memory = before.memory + wanted.memory) if before else wanted
    return totals
