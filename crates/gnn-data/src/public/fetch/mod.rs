//! Downloads public sets.

#[cfg(test)]
mod tests;
mod verify;

use std::fs;
use std::io::{Read, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use flate2::read::DeflateDecoder;
use rawzip::ZipArchive;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::{Agent, Proxy};
use verify::{Fault, copy_verified};

use super::{DataFolder, Distribution, PublicFile, PublicSet};
use crate::error::quoted;
use crate::{AtomicFile, Error};

/// A transfer that averages fewer bytes a second is given up, so that a trickle cannot go on for days.
const SLOWEST_RATE: u64 = 2_000;
/// The variables that name a proxy, in the order in which ureq tries them.
const PROXY_VARIABLES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

type Progress<'a> = &'a mut dyn FnMut(&PublicFile, u64);

/// Downloads public sets into a [`DataFolder`]. It needs the feature `fetch`. It heeds `HTTPS_PROXY` and its like, and
/// trusts the system's certificates.
///
/// ```no_run
/// use gnn_data::{DataFolder, Fetcher, PublicSet};
///
/// Fetcher::new(DataFolder::usual()?).fetch(PublicSet::find("gowalla")?, |_, _| {})?;
/// # Ok::<(), gnn_data::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Fetcher {
    folder: DataFolder,
    mirror: Option<String>,
    timeout: Duration,
}

impl Fetcher {
    /// Downloads from the sets' sources, with a time-out of 30 seconds.
    pub fn new(folder: DataFolder) -> Self {
        Self { folder, mirror: None, timeout: Duration::from_secs(30) }
    }

    /// Downloads only from `ADDRESS/NAME/FILE`, so that any data folder behind a web server is a mirror.
    pub fn mirror(self, address: &str) -> Result<Self, Error> {
        let is_usable = |parts: Uri| {
            matches!(parts.scheme_str(), Some("http" | "https"))
                && parts.host().is_some_and(|host| !host.is_empty())
        };
        if !address.parse().is_ok_and(is_usable) || address.contains(['?', '#']) {
            return Err(Error::Invalid(format!(
                "the mirror {} is not the address of a folder, such as https://example.org/data",
                quoted(address)
            )));
        }
        Ok(Self { mirror: Some(address.trim_end_matches('/').into()), ..self })
    }

    /// Sets how long a server may be silent, up to a day.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_secs(86_400)), ..self }
    }

    /// Compares each of the set's files with its checksum, downloads those that are missing or differ, and returns them.
    /// A file appears only when it is whole and right, so a call after a failure goes on with the rest.
    ///
    /// `progress` hears of the file or archive under way, and how many of its bytes have come. A set that
    /// [is not downloaded](PublicSet::is_downloadable) is only checked, and the error says where to get it.
    pub fn fetch(
        &self,
        set: &PublicSet,
        mut progress: impl FnMut(&PublicFile, u64),
    ) -> Result<Vec<&'static PublicFile>, Error> {
        let wanted = Vec::from_iter(set.files.iter().filter(|file| !self.folder.is_sound(set, file)));
        let Some(first) = wanted.first() else { return Ok(wanted) };
        match (&set.supply, &self.mirror) {
            (Distribution::Makers(_), _) => {
                let exists = self.folder.places(set, first).iter().any(|path| path.exists());
                let problem = if exists { "has the wrong checksum" } else { "is missing" };
                return Err(self.folder.lacks(set, first, problem));
            }
            (_, Some(mirror)) => wanted.iter().try_for_each(|file| {
                let address = format!("{mirror}/{}/{}", set.name, file.name);
                self.store(set, file, &address, |out| self.download(&address, file, out, &mut progress))
            }),
            (Distribution::Folder(source), None) => wanted.iter().try_for_each(|file| {
                let address = format!("{source}/{}", file.original);
                self.store(set, file, &address, |out| self.download(&address, file, out, &mut progress))
            }),
            (Distribution::Zip(_, archive), None) => self.unpack(set, archive, &wanted, &mut progress),
        }?;
        Ok(wanted)
    }

    fn unpack(
        &self,
        set: &PublicSet,
        archive: &PublicFile,
        wanted: &[&PublicFile],
        progress: Progress,
    ) -> Result<(), Error> {
        let (address, mut packed) = (set.source(), Vec::new());
        self.download(&address, archive, &mut packed, progress)
            .map_err(|fault| fault.error(&address, self.folder.path()))?;
        wanted.iter().try_for_each(|file| {
            self.store(set, file, &address, |out| {
                extract(&packed, &format!("{}/{}", set.name, file.original), file, out)
            })
        })
    }

    fn store(
        &self,
        set: &PublicSet,
        file: &PublicFile,
        address: &str,
        fill: impl FnOnce(&mut dyn Write) -> Result<(), Fault>,
    ) -> Result<(), Error> {
        let ([path, _], folder) = (self.folder.places(set, file), self.folder.path().join(set.name));
        fs::create_dir_all(&folder).map_err(|cause| Error::writing(folder.display(), cause))?;
        let mut out = AtomicFile::create(&path)?;
        fill(&mut out).map_err(|fault| fault.error(address, &path))?;
        out.commit()
    }

    fn download(
        &self,
        address: &str,
        file: &PublicFile,
        out: &mut dyn Write,
        progress: Progress,
    ) -> Result<(), Fault> {
        progress(file, 0);
        copy_verified(&mut self.request(address, file)?, file, out, &mut |done| progress(file, done))
    }

    fn request(&self, address: &str, file: &PublicFile) -> Result<impl Read + use<>, Fault> {
        // rustls marks ring for lacking post-quantum key exchange. The files are public, and checksums vouch for them.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().provider(TlsProvider::Rustls).unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("gnn/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(self.timeout))
            .timeout_connect(Some(self.timeout))
            .timeout_per_read(Some(self.timeout))
            .timeout_global(Some(4 * self.timeout + Duration::from_secs(file.bytes / SLOWEST_RATE)));
        let proxy = proxy_for(address)?;
        let answer = config.proxy(proxy.clone()).build().new_agent().get(address).call();
        let answer = answer.map_err(|cause| match (Fault::from(cause), proxy) {
            (Fault::Source(problem), Some(proxy)) => {
                Fault::Source(format!("{problem} (through the proxy {}:{})", proxy.host(), proxy.port()))
            }
            (fault, _) => fault,
        })?;
        Ok(answer.into_body().into_reader())
    }
}

/// ureq passes over a value that it cannot read, and would then connect directly.
fn proxy_for(address: &str) -> Result<Option<Proxy>, Fault> {
    // To a proxy, that name would mean the proxy's own machine.
    if is_this_machine(address) {
        return Ok(None);
    }
    let value = |name| Some((name, std::env::var_os(name).filter(|value| !value.is_empty())?));
    if let Some((name, value)) = PROXY_VARIABLES.into_iter().find_map(value)
        && value.to_str().is_none_or(|value| Proxy::new(value).is_err())
    {
        // The value may hold a password.
        return Err(Fault::Source(format!(
            "{name} is not the address of a proxy, such as socks5://host:1080"
        )));
    }
    Ok(Proxy::try_from_env().filter(|proxy| !address.parse().is_ok_and(|parts| proxy.is_no_proxy(&parts))))
}

/// The archive has passed its checksum, so its entries are known to be deflated.
fn extract(packed: &[u8], name: &str, file: &PublicFile, out: &mut dyn Write) -> Result<(), Fault> {
    let broken = |cause: rawzip::Error| Fault::Source(cause.to_string());
    let archive = ZipArchive::from_slice(packed).map_err(broken)?;
    let found = archive.entries().flatten().find(|entry| entry.file_path().as_bytes() == name.as_bytes());
    let place = found.ok_or_else(|| Fault::Source(format!("it has no {name}")))?.wayfinder();
    let entry = archive.get_entry(place).map_err(broken)?;
    copy_verified(&mut DeflateDecoder::new(entry.data()), file, out, &mut |_| {})
}

fn is_this_machine(address: &str) -> bool {
    let is_loopback = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    address.parse().is_ok_and(|parts: Uri| parts.host().is_some_and(is_loopback))
}
