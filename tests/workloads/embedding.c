/* Runs Python from its shared library, after other libraries have taken some thread keys. */
#include <pthread.h>

int Py_BytesMain(int count, char **words);

int main(int count, char **words)
{
    static long values[8][32];
    for (int index = 0; index < 8; index++) {
        pthread_key_t key;
        pthread_key_create(&key, NULL);
        pthread_setspecific(key, index % 2 ? (void *)values[index] : (void *)0xdead0000);
    }
    return Py_BytesMain(count, words) ? 1 : 0;
}
