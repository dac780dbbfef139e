"""Prints its address, and appends the body of each post to a file: webhook.py FILE"""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        with open(sys.argv[1], "ab") as posts:
            posts.write(self.rfile.read(int(self.headers["Content-Length"])) + b"\n")
        self.send_response_only(204)
        self.end_headers()


server = HTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}/hook", flush=True)
server.serve_forever()
