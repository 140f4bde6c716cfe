// Each write to /dev/null has for its data the name of the function that makes it.
const fs = require('fs');
const nowhere = fs.openSync('/dev/null', 'w');

function saveOrder() {
  fs.writeSync(nowhere, 'saveOrder');
}

class Cart {
  checkout() {
    saveOrder();
  }
}

// New functions take the room of those that were collected.
function churn(rounds) {
  for (let round = 0; round < rounds; round++) {
    callNewFunctions(round);
    gc();
  }
}

function callNewFunctions(round) {
  const made = [0, 1, 2, 3, 4].map((n) => {
    const name = `made_${round}_${n}`;
    const code = `return function ${name}() { fs.writeSync(file, '${name}'); }`;
    return new Function('fs', 'file', code)(fs, nowhere);
  });
  made.forEach((call) => call());
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30);
  made.forEach((call) => call());
}

function awaitOrder() {
  return fs.readSync(0, Buffer.alloc(1));
}

function addUp(until) {
  let sum = 0;
  while (Date.now() < until) for (let n = 0; n < 1e6; n++) sum += n % 7;
  return sum;
}

const [mode, amount] = process.argv.slice(2);
if (mode === 'churn') churn(+amount);
if (mode === 'spin') addUp(Date.now() + +amount);
if (mode === 'wait') {
  fs.writeSync(1, 'ready\n');
  while (awaitOrder()) new Cart().checkout();
}
new Cart().checkout();
