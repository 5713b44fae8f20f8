"""From a request to a response: names, addresses, the gate and HTTP."""
