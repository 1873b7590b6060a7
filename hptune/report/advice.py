def advice(results):
    return []
