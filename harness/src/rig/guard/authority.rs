//! A throwaway certificate authority, so that the guard can speak TLS under any name.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use hostproof_evidence::journal::lock;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;

use crate::rig::client::crypto_provider;

const MOST_NAMES_CACHED: usize = 512;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    pem: String,
    leaf_key: KeyPair,
    acceptors: Mutex<HashMap<String, TlsAcceptor>>,
}

impl Authority {
    pub fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "hostproof guard authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        Ok(Self { pem: issuer.pem(), issuer, leaf_key: KeyPair::generate()?, acceptors: Mutex::default() })
    }

    pub fn pem(&self) -> &str {
        &self.pem
    }

    pub fn acceptor(&self, host: &str) -> Result<TlsAcceptor> {
        let mut acceptors = lock(&self.acceptors);
        if let Some(acceptor) = acceptors.get(host) {
            return Ok(acceptor.clone());
        }
        if acceptors.len() == MOST_NAMES_CACHED {
            acceptors.clear();
        }
        let acceptor = self.issue(host)?;
        acceptors.insert(host.into(), acceptor.clone());
        Ok(acceptor)
    }

    fn issue(&self, host: &str) -> Result<TlsAcceptor> {
        let mut params = CertificateParams::new([host.trim_matches(['[', ']']).to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, "hostproof guard");
        // The default comes from the key, which all leaves share, and Firefox rejects a repeated serial number.
        params.serial_number = Some(rand::random::<u64>().into());
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let leaf = params.signed_by(&self.leaf_key, &self.issuer)?;
        let key = PrivatePkcs8KeyDer::from(self.leaf_key.serialize_der());
        let config = ServerConfig::builder_with_provider(Arc::new(crypto_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![leaf.der().clone()], key.into())?;
        Ok(Arc::new(config).into())
    }
}
