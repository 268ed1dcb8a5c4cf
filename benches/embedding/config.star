REGIONS = ["eu-west", "us-east", "ap-south"]
DEFAULTS = {"timeout": 30, "retries": 3, "tls": True}

def server(name, region, port = 8080, **overrides):
    settings = dict(DEFAULTS)
    settings.update(overrides)
    return {
        "host": "%s.%s.example.com" % (name, region),
        "port": port,
        "settings": settings,
    }

def replicas(name, count):
    return [server(name + str(i), REGIONS[i % len(REGIONS)], port = 9000 + i) for i in range(count)]

servers = [
    server("web", "eu-west", port = 443),
    server("queue", "us-east", timeout = 5, tls = False),
] + replicas("db", 3)
hosts = ", ".join(sorted([it["host"] for it in servers]))
