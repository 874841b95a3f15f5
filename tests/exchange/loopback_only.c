/* Preloaded into Orthanc, whose DICOM port has no setting for its address: binds to the loopback interface alone. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/socket.h>

int bind(int socket, const struct sockaddr *address, socklen_t length) {
    int (*system_bind)(int, const struct sockaddr *, socklen_t) = dlsym(RTLD_NEXT, "bind");
    if (address->sa_family == AF_INET) {
        struct sockaddr_in loopback = *(const struct sockaddr_in *)address;
        loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return system_bind(socket, (const struct sockaddr *)&loopback, sizeof loopback);
    }
    if (address->sa_family == AF_INET6) {
        struct sockaddr_in6 loopback = *(const struct sockaddr_in6 *)address;
        loopback.sin6_addr = in6addr_loopback;
        return system_bind(socket, (const struct sockaddr *)&loopback, sizeof loopback);
    }
    return system_bind(socket, address, length);
}
