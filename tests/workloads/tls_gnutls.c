/* Both ends of a GnuTLS connection. The second message is held back in two parts, then flushed. */
#include <assert.h>
#include <gnutls/gnutls.h>
#include <pthread.h>
#include <sys/socket.h>

static gnutls_certificate_credentials_t credentials;
static int ends[2];

static gnutls_session_t shake_hands(unsigned side, int descriptor)
{
    gnutls_session_t session;
    gnutls_init(&session, side);
    gnutls_set_default_priority(session);
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials);
    gnutls_transport_set_int(session, descriptor);
    assert(gnutls_handshake(session) == 0);
    return session;
}

static void *serve(void *unused)
{
    char text[64];
    gnutls_session_t session = shake_hands(GNUTLS_SERVER, ends[1]);
    assert(gnutls_record_recv(session, text, 2) == 2);
    while (gnutls_record_recv(session, text, sizeof(text)) > 0)
        continue;
    return NULL;
}

int main(int count, char **words)
{
    pthread_t server;
    gnutls_certificate_allocate_credentials(&credentials);
    gnutls_certificate_set_x509_key_file(credentials, words[1], words[1], GNUTLS_X509_FMT_PEM);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pthread_create(&server, NULL, serve, NULL);
    gnutls_session_t session = shake_hands(GNUTLS_CLIENT, ends[0]);
    gnutls_record_send(session, "first", 5);
    gnutls_record_cork(session);
    gnutls_record_send(session, "sec", 3);
    gnutls_record_send(session, "ond", 3);
    gnutls_record_uncork(session, GNUTLS_RECORD_WAIT);
    gnutls_record_send(session, "third", 5);
    gnutls_bye(session, GNUTLS_SHUT_WR);
    return pthread_join(server, NULL);
}
