import ssl
import subprocess

COMMAND = (
    "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
)


def self_signed(folder):
    """A loopback server's TLS context, and the certificate that its clients must trust."""
    certificate, key = folder / "ca.pem", folder / "key.pem"
    subprocess.run([*COMMAND.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    return context, certificate
