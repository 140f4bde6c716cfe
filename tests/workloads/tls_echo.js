// As tls_echo.py: node tls_echo.js CERTIFICATE CONNECTIONS TURNS
const fs = require("fs");
const tls = require("tls");

const pem = fs.readFileSync(process.argv[2]);
const [connections, turns] = process.argv.slice(3).map(Number);
let open = connections;

function talk(port) {
  let turn = 0;
  const socket = tls.connect({ host: "127.0.0.1", port, ca: pem }, next);
  function next() {
    if (turn < turns) socket.write(`${socket.localPort} ${turn++}\n`);
    else socket.end();
  }
  socket.on("data", next);
  socket.on("close", () => --open || server.close());
}

const server = tls.createServer({ key: pem, cert: pem }, (socket) => socket.pipe(socket));
server.listen(0, "127.0.0.1", () => {
  for (let made = 0; made < connections; made++) talk(server.address().port);
});
