//! Closes the network to the whole run, where the system allows it.

use std::fmt;

/// Whether the run can reach anything but its own loopback.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Isolation {
    Namespace,
    None { reason: String },
}

impl Isolation {
    pub fn none(reason: impl Into<String>) -> Self {
        Self::None { reason: reason.into() }
    }
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Namespace => write!(f, "loopback-only network namespace"),
            Self::None { reason } => write!(f, "not isolated: {reason}"),
        }
    }
}

/// Moves this process, and so all that it starts, into a network namespace with nothing but loopback.
///
/// Call it before any thread starts, and after all downloads: there is no way back.
pub fn isolate() -> Isolation {
    #[cfg(target_os = "linux")]
    return linux::isolate()
        .map_or_else(|error| Isolation::none(format!("{error:#}")), |()| Isolation::Namespace);
    #[cfg(not(target_os = "linux"))]
    Isolation::none("only Linux has network namespaces")
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;
    use std::io::{self, Write};
    use std::os::fd::AsRawFd;
    use std::time::Duration;

    use anyhow::{Context, Result, ensure};
    use nix::libc;
    use nix::sched::{CloneFlags, unshare};
    use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
    use nix::sys::wait::{WaitStatus, waitpid};
    use nix::unistd::{ForkResult, fork, getegid, geteuid};

    use crate::wait::Wait;

    nix::ioctl_write_ptr_bad!(set_interface_flags, libc::SIOCSIFFLAGS, libc::ifreq);

    pub fn isolate() -> Result<()> {
        wait_until_single_threaded()?;
        // A privileged process needs no user namespace, and would lose its rights to others' files in one.
        let mut namespaces = CloneFlags::CLONE_NEWNET;
        if try_in_child(namespaces).is_err() {
            namespaces |= CloneFlags::CLONE_NEWUSER;
            try_in_child(namespaces)?;
        }
        enter(namespaces)
    }

    /// The kernel still counts a thread for a moment after it has been joined.
    fn wait_until_single_threaded() -> Result<()> {
        let wait = Wait::up_to(Duration::from_secs(1)).every(Duration::from_millis(1));
        while fs::read_dir("/proc/self/task").context("cannot read /proc")?.count() > 1 {
            ensure!(wait.again_blocking(), "the process already had several threads");
        }
        Ok(())
    }

    /// Tries it all in a child. Some systems allow the namespace and then forbid setting it up, which would
    /// leave this process without even loopback.
    fn try_in_child(namespaces: CloneFlags) -> Result<()> {
        let (reader, mut writer) = io::pipe()?;
        // SAFETY: the process has one thread, so the child may do anything.
        let ForkResult::Parent { child } = unsafe { fork() }.context("cannot fork")? else {
            let failed = enter(namespaces).map_err(|error| write!(writer, "{error:#}")).is_err();
            // SAFETY: ends the child without running the parent's destructors.
            unsafe { libc::_exit(failed.into()) }
        };
        drop(writer);
        let complaint = io::read_to_string(reader);
        let status = waitpid(child, None)?;
        let complaint = complaint?;
        ensure!(complaint.is_empty(), complaint);
        ensure!(
            status == WaitStatus::Exited(child, 0),
            "the system kills a process that asks for a namespace"
        );
        Ok(())
    }

    fn enter(namespaces: CloneFlags) -> Result<()> {
        let (user, group) = (geteuid(), getegid());
        unshare(namespaces).context("the system forbids namespaces")?;
        if namespaces.contains(CloneFlags::CLONE_NEWUSER) {
            // The user stays who they are: as root, Chromium would refuse to use its sandbox.
            fs::write("/proc/self/setgroups", "deny")
                .and_then(|()| fs::write("/proc/self/uid_map", format!("{user} {user} 1")))
                .and_then(|()| fs::write("/proc/self/gid_map", format!("{group} {group} 1")))
                .context("the system forbids setting up a user namespace")?;
        }
        raise_loopback().context("the system forbids loopback in a new namespace")
    }

    fn raise_loopback() -> nix::Result<()> {
        let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
        let mut ifr_name = [0; libc::IFNAMSIZ];
        ifr_name.iter_mut().zip(b"lo").for_each(|(slot, byte)| *slot = *byte as libc::c_char);
        // SAFETY: ifreq is plain data, for which zeroes are valid.
        let mut request = libc::ifreq { ifr_name, ..unsafe { std::mem::zeroed() } };
        request.ifr_ifru.ifru_flags =
            (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as libc::c_short;
        // SAFETY: the socket is open, and the request is of the type that this ioctl reads.
        unsafe { set_interface_flags(socket.as_raw_fd(), &request) }.map(drop)
    }
}
