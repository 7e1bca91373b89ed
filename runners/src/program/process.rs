//! A prebuilt program while it runs, under `qemu-user` or on a virtual board.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Instant;

use super::invocation::Invocation;
use super::loaded::mapped_file;
use crate::board::supervised::{HostFiles, Link, Order};
use crate::plugin::Plugin;
use crate::process::Child;
use crate::qemu_user::{QemuUser, VARIABLES};

pub enum Process {
    Emulated(Child),
    OnBoard(Box<Link>),
}

impl Process {
    /// Starts the program, with `more` options for QEMU.
    pub fn start(
        (emulator, plugin): (&QemuUser, &Plugin),
        invocation: &Invocation,
        hidden_capabilities: [u32; 2],
        more: &[OsString],
    ) -> anyhow::Result<Self> {
        let Invocation { image, arguments, input, variables, sysroot } = invocation;
        let input = input.clone().unwrap_or_else(|| "/dev/null".into());
        let Some(board) = plugin.board() else {
            let mut command = emulator.command();
            command.args(variables.iter().flat_map(|variable| ["-E", variable]));
            command.args(sysroot.iter().flat_map(|root| ["-L".as_ref(), root.as_os_str()]));
            command.args(more).arg("--").arg(image.path()).args(arguments);
            let input = File::open(input)?.into();
            // Programs such as grep and tar skip their work if they find that it goes to /dev/null.
            let output = File::options().write(true).open("/dev/zero")?.into();
            return Child::spawn_with(command, input, output).map(Self::Emulated);
        };
        // The C library takes the first of two variables with one name.
        let variables = variables.iter().rev().map(String::as_str).chain(VARIABLES);
        let order = Order {
            input: Some(input),
            hidden_capabilities,
            loader: image.elf().loader().unwrap_or_default().into(),
            program: image.path().into(),
            arguments: std::iter::once(image.path().into()).chain(arguments.clone()).collect(),
            variables: variables.map(OsString::from).collect(),
            files: HostFiles::under(sysroot.clone()),
        };
        Ok(Self::OnBoard(board.start(order, more)?.into()))
    }

    /// Lets it run until `deadline` at most, and gives its status once it has ended.
    pub fn wait_until(&mut self, deadline: Instant) -> anyhow::Result<Option<ExitStatus>> {
        match self {
            Self::Emulated(child) => Ok(child.wait_until(deadline)),
            Self::OnBoard(link) => Ok(link.serve(deadline).map(|_| link.status)?),
        }
    }

    /// The file that the kernel has mapped at `address`, and the offset there. `emulator` is the
    /// process that asks.
    pub fn file_at(&self, address: u64, emulator: u32) -> Option<(PathBuf, u64)> {
        match self {
            Self::Emulated(_) => {
                let maps = std::fs::read(format!("/proc/{emulator}/maps")).ok()?;
                mapped_file(&String::from_utf8_lossy(&maps), address)
                    .map(|(path, at)| (path.into(), at))
            }
            Self::OnBoard(link) => {
                mapped_file(&link.maps, address).map(|(path, at)| (link.host_path(path), at))
            }
        }
    }

    /// The end of its standard error.
    pub fn errors(&mut self) -> String {
        match self {
            Self::Emulated(child) => child.errors(),
            Self::OnBoard(link) => link.errors(),
        }
    }
}
