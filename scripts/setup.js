// Does whatever a checkout still needs before it can run: dependencies, the build and a Redis server.
