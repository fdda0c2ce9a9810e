//! Ports for programs that must be told their port before they start.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Result, bail};
use hostproof_evidence::journal::lock;
use tokio::net::TcpSocket;

/// Below the range that the kernel hands out, so that nothing takes a port by chance before its program binds it.
const PORTS: Range<u16> = 11_000..32_768;
const CLAIMS_HELD: usize = 64;

struct Given {
    ports: BTreeSet<u16>,
    /// Holding the UDP port of the same number keeps other runs on this machine off the latest ones.
    claims: VecDeque<UdpSocket>,
}

static GIVEN: Mutex<Given> = Mutex::new(Given { ports: BTreeSet::new(), claims: VecDeque::new() });

/// A TCP port on which nothing listens, and which this process has not given out before.
pub fn free_port() -> Result<u16> {
    let mut given = lock(&GIVEN);
    let start = rand::random_range(PORTS);
    for port in (start..PORTS.end).chain(PORTS.start..start) {
        if given.ports.contains(&port) {
            continue;
        }
        match claim(port) {
            Ok(claim) => {
                given.ports.insert(port);
                given.claims.push_front(claim);
                given.claims.truncate(CLAIMS_HELD);
                return Ok(port);
            }
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
            Err(error) => bail!("cannot bind a port on 127.0.0.1: {error}; check that loopback is up"),
        }
    }
    bail!("no port from {} to {} is left; split the work into shorter runs", PORTS.start, PORTS.end - 1)
}

fn claim(port: u16) -> io::Result<UdpSocket> {
    let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, port))?;
    try_bind(TcpSocket::new_v4()?, (Ipv4Addr::LOCALHOST, port).into())?;
    match TcpSocket::new_v6().and_then(|socket| try_bind(socket, (Ipv6Addr::LOCALHOST, port).into())) {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => Err(error),
        // Any other error means that the machine has no IPv6.
        _ => Ok(claim),
    }
}

/// Binds without listening: a process that forks at this moment would hold a listener's port until it execs.
fn try_bind(socket: TcpSocket, address: SocketAddr) -> io::Result<()> {
    socket.set_reuseaddr(true)?;
    socket.bind(address)
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn ports_are_new_usable_and_closed_to_other_runs() {
        let ports: BTreeSet<_> = (0..500).map(|_| free_port().unwrap()).collect();
        assert_eq!(ports.len(), 500);

        let port = free_port().unwrap();
        assert_eq!(claim(port).unwrap_err().kind(), io::ErrorKind::AddrInUse);
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
    }

    #[test]
    fn a_port_with_a_listener_is_not_free() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let taken = listener.local_addr().unwrap().port();
        assert_eq!(claim(taken).unwrap_err().kind(), io::ErrorKind::AddrInUse);
    }
}
