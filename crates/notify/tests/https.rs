//! A notifier's HTTPS, against a server on loopback with a certificate of its own.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use dogwatch_config::Notifier;
use dogwatch_notify::{Alert, send};
use dogwatch_testkit::Certificate;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

fn serve(files: &Certificate) -> SocketAddr {
    let chain = vec![CertificateDer::from_pem_file(&files.certificate).unwrap()];
    let key = PrivateKeyDer::from_pem_file(&files.key).unwrap();
    #[expect(deprecated, reason = "it is the provider that the notifiers use")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = Arc::new(builder.with_no_client_auth().with_single_cert(chain, key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            let answered = stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n");
            let _ = answered.and_then(|()| io::copy(&mut stream, &mut io::sink()));
        }
    });
    address
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_through_ca_file() {
    let folder = tempfile::tempdir().unwrap();
    let files = Certificate::new(folder.path(), "127.0.0.1");
    let address = serve(&files);
    let cause = async |more: &str| {
        let table = format!("kind = 'webhook'\nurl = 'https://{address}/'\n{more}");
        let notifier: Notifier = toml::from_str(&table).unwrap();
        send(&notifier, &Alert::test(&notifier, "box".to_owned())).await.map_err(|failure| failure.cause)
    };
    assert_eq!(cause(&format!("ca_file = {:?}", files.certificate)).await, Ok(()));
    assert!(cause("").await.unwrap_err().contains("unknown authority; name yours in `ca_file`"));
    assert!(cause("ca_file = '/dev/null'").await.unwrap_err().contains("holds no PEM certificate"));
}
