"""A made-up perimeter whose patient sees everything down to 18 dB on its own scale: python toy_server.py PORT"""

import socketserver
import sys


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            command, *values = line.split()
            if command == b"FLASH":
                self.wfile.write(b"1 400\n" if float(values[2]) <= 18 else b"0 0\n")
            else:
                self.wfile.write(b"PONG\n" if command == b"PING" else b"OK\n")


with socketserver.TCPServer(("127.0.0.1", int(sys.argv[1])), Handler) as server:
    print("{}:{}".format(*server.server_address), flush=True)
    server.serve_forever()
